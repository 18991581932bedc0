// Each client's tables do work in proportion to a text's length. Give each the openings that its patterns look for.
import { describe, expect, it } from "vitest";
import { clientNamed } from "../../../src/clients/identify.ts";
import { CLIENTS } from "../../../src/clients/index.ts";
import { chatStep, eventsIn } from "../../worker/clients/history.ts";
import { message } from "../../worker/ledger/direct.ts";
import { expectLinearFor } from "./linear.ts";

const PATCH = ["*** Update File: a\n", "\n@@\n-a", "\n*** Add File: "];
const REMINDER = "\n<system-reminder>\n";
const SESSION = "Wall time: 0 seconds\nProcess exited with code 0\nOutput:\n";

/** `calls` gives calls whose arguments are read, with the results that make the table read those. */
const MARKS: Record<string, { messages: string[]; results: string[]; args: string[]; calls: Record<string, string> }> =
  {
    claude: {
      messages: [
        ...[
          "Tool loaded.\n",
          "[Image: ",
          "[Image: a]\n",
          "Skill ",
          "Stop:",
          "Abc",
          "\n<command-name>",
          "\n<bash-input>",
        ],
        ...[REMINDER, `${REMINDER}Contents of /`, "\n\nContents of /a (", "\n\nNote: ", "\n\na hook success: ", "\n\n"],
        ...[
          "<task-notification>\n<task-id>a</task-id>",
          "<ide_a>",
          "\n\n# Environment update\n - Primary working directory: ",
        ],
        `${REMINDER}The user sent a new message while you were working:\n`,
      ],
      results: [
        ...[
          "1\t",
          "\n1\t",
          `${REMINDER}</system-reminder>`,
          "<tool_use_error>",
          "Permission to use a ",
          "\nCommand ",
          "<status>",
        ],
        ...[
          'The user answered: "a"="',
          '" selected preview:\n',
          "<persisted-output>\n",
          "Exited ",
          "Created worktree at ",
        ],
      ],
      args: ["; ", "("],
      calls: { Bash: "ok", Edit: "The file a has been updated." },
    },
    codex: {
      messages: [
        ...[
          "# AGENTS.md instructions",
          "\n</INSTRUCTIONS>",
          "\n<environment_context>",
          "<cwd>",
          "\n<tools>",
          "<skill>\n<name>",
        ],
        ...[
          "<user_shell_command>\n<command>\n",
          "\n</command>\n<result>\nExit code: 0\nDuration: ",
          "<subagent_notification>",
        ],
        ...["# Context from my IDE setup:\n", "Message Type: FINAL_ANSWER\nTask name: ", "…"],
      ],
      results: [
        "Command: ",
        SESSION,
        "…1 tokens truncated…",
        "exec_command failed for `",
        "Script completed\nOutput:\n",
        '{"wall_time_seconds":',
      ],
      args: [
        ...PATCH,
        "apply_patch <<A\n",
        "await tools.a({cmd:",
        "const a = ",
        "text(",
        "/*",
        "`${",
        "await Promise.all([",
        "for (const a of ",
      ],
      calls: {
        exec: "Script completed\nOutput:\n",
        exec_command: SESSION,
        apply_patch: "Success. Updated the following files:\nM a",
      },
    },
    hermes: {
      messages: [
        ...[
          "[System: ",
          "[System: Your previous",
          "]\n\n",
          "[Note: model was just switched ",
          "[CONTEXT SUMMARY",
          "<memory-context>",
        ],
        ...[
          '[IMPORTANT: The user has invoked the "a" skill bundle, ',
          "\n\nUser instruction: ",
          "[IMPORTANT: Background process a ",
        ],
        ...["[ASYNC DELEGATION COMPLETE — a]\n", "[Your active task list was preserved\n- [ ] "],
      ],
      results: [
        ...[
          "\n[Subdirectory context discovered: a]\n",
          "\n[OUT-OF-BAND USER MESSAGE]\n",
          "[a] ",
          "[Tool execution skipped — ",
        ],
        ...[
          '{"status": "unchanged", ',
          "1|",
          "\n--- a/a\n+++ b/a\n",
          "\n@@ -1 +1 @@\n",
          "***",
          'BLOCKED: a Reason given by the user: "',
        ],
      ],
      args: [],
      calls: {},
    },
    opencode: {
      messages: [
        "<path>",
        '<task id="ses_',
        "<system-reminder>\nThe user sent the following message:\n",
        "\n\nPlease address this message",
      ],
      results: [
        ...[
          "<path>a</path>\n<type>file</type>\n<content>\n",
          "\n1: ",
          "\n\nInstructions from: ",
          "\n\n<bash_metadata>\n",
          "File ",
        ],
        ...['User has answered your questions: "a"="', '<task id="a" state="a">\n<summary>'],
      ],
      args: PATCH,
      calls: { apply_patch: "Success. Updated the following files:\n", edit: "Edit applied successfully." },
    },
    pi: {
      messages: [
        "Ran `",
        "Ran `a`\n```\n",
        "\n```",
        '<skill name="',
        '\n\nUpdated system prompt section "a"',
        "\nCurrent working directory: ",
      ],
      results: [
        "\n\n[Showing lines 1-2 of 3",
        "\n\nCommand ",
        "Read image file ",
        "[image/",
        "\n\n... (Some lines were truncated ",
      ],
      args: [],
      calls: {},
    },
    qwen: {
      messages: [
        ...[
          "I ran the following shell command:\n```sh\n",
          "\n```\n\nThis produced the following result:\n```\n",
          "\n```",
        ],
        ...["The session's working directory has changed from ", " via /cd. ", " now resolve from "],
        ...[
          `${REMINDER}Today's date is `,
          "\n<task-notification>\n",
          "\n<result>",
          "\n--- Content from referenced files ---\n",
        ],
        ...[
          "Recently accessed file (full current content embedded):\n\n## a\n\n```",
          "Base directory for this skill: ",
        ],
      ],
      results: [
        ...["Showing lines 1-2 of 3 total lines.\n\n---\n\n", "File ", "Wasted call — file ", "params/", 'Tool "'],
        ...["Directory: a\nOutput (stdout and stderr combined): ", "\nExecution Error: ", 'Foreground command "'],
        ...[
          '" promoted to background as bg_',
          "Qwen Code requires permission to use ",
          ", but that permission was declined",
        ],
        ...[`\n${REMINDER}--- Rule from: `, "\n</system-reminder>", "User has provided the following answers:\n\n**"],
      ],
      args: [],
      calls: {},
    },
    cline: {
      messages: [
        ...[
          "[TASK RESUMPTION]",
          "\n<user_message>",
          "[read_file for ",
          "[read_file] Result:",
          "<explicit_instructions ",
          "<task>",
        ],
        ...[
          "<environment_details>\n\n# Inactive Terminals\n## ",
          "\n\n# ",
          "<read_file>",
          "<read_file><a></a>",
          "</read_file>",
          "<content>",
        ],
      ],
      results: [
        "1 | ",
        "Skipping tool ",
        '\n<final_file_content path="',
        "<feedback>",
        "Command executed.\nOutput:\n",
        "\n<environment_details>\n",
      ],
      args: ["\n- [ ] ", "\n*** Add File: "],
      calls: { apply_patch: "Successfully applied patch to the following files:" },
    },
  };

it("has the marks of each client that has a table", () => {
  expect(Object.keys(MARKS).sort()).toEqual(CLIENTS.flatMap(({ name, tools }) => (tools ? name : [])).sort());
});

describe.each(Object.entries(MARKS))("%s takes linear work", (name, { messages, results, args, calls }) => {
  const client = clientNamed(name);
  const tools = client?.tools ?? {};
  const read = (history: object[]) => eventsIn(client, "chat", history);
  const given = (tool: string, text: string) => Object.fromEntries(tools[tool].params.map((param) => [param, text]));

  it("for messages", () =>
    expectLinearFor([(text) => read(["user", "system", "assistant"].map((role) => message(role, text))), messages]));

  it("for results", () => {
    // Hermes's results are JSON, with the text in one of these fields.
    const fields = (text: string) => [
      { error: text },
      { content: text, total_lines: 1, output: text, exit_code: 0, diff: text, success: true },
    ];
    const forms = (text: string) => (name === "hermes" ? [text, ...fields(text)] : [text]);
    const questions = [{ question: "a" }];
    const all = (text: string) =>
      Object.keys(tools).flatMap((tool) =>
        forms(text).flatMap((form) => chatStep(tool, { ...given(tool, "a"), questions }, form)),
      );
    return expectLinearFor([(text) => read(all(text)), results]);
  });

  if (args.length === 0) return;
  it("for arguments", () => {
    const all = (text: string) =>
      Object.entries(calls).flatMap(([tool, result]) =>
        chatStep(tool, { ...given(tool, text), task_progress: text }, result),
      );
    return expectLinearFor([(text) => read(all(text)), args]);
  });
});
