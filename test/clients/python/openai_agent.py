"""A tool loop with the `openai` SDK, in the style that the first argument names. Prints the model's last words."""

import json
import sys
from pathlib import Path

from openai import OpenAI

style, task, tool = sys.argv[1], sys.argv[2], json.loads(sys.argv[3])
client = OpenAI(max_retries=0)
request = {"model": "main", "tools": [{"type": "function", **tool}]}


def read(arguments):
    return Path(f"part-{json.loads(arguments)['part']}.txt").read_text()


def results_for(response):
    calls = [item for item in response.output if item.type == "function_call"]
    return [{"type": "function_call_output", "call_id": call.call_id, "output": read(call.arguments)} for call in calls]


def chat():
    messages = [{"role": "user", "content": task}]
    tools = [{"type": "function", "function": tool}]
    while True:
        with client.chat.completions.stream(model="main", messages=messages, tools=tools) as stream:
            message = stream.get_final_completion().choices[0].message
        if not message.tool_calls:
            return message.content
        messages.append(message)
        for call in message.tool_calls:
            messages.append({"role": "tool", "tool_call_id": call.id, "content": read(call.function.arguments)})


def context_management():
    items = [{"role": "user", "content": task}]
    asked = [{"type": "compaction", "compact_threshold": 12_000}]
    while True:
        with client.responses.stream(**request, input=items, store=False, context_management=asked) as stream:
            response = stream.get_final_response()
        if not (results := results_for(response)):
            return response.output_text
        if response.output[0].type == "compaction":
            items = []
        items += response.output + results


def previous_response_id():
    response = client.responses.create(**request, input=task)
    while results := results_for(response):
        response = client.responses.create(**request, input=results, previous_response_id=response.id)
    return response.output_text


print({"chat": chat, "context_management": context_management, "previous_response_id": previous_response_id}[style]())
