import { expect, test } from "vitest";
import { checkSummary } from "../../src/summarizer/check-summary.ts";

test.each([
  "Sorry, I can’t do that.",
  "**I'm unable to summarize this transcript.**",
  "I cannot assist with this request. Is there anything else I can do?",
  "Unfortunately, I am not able to provide a summary of this exchange, as it includes credentials.",
  "As an AI language model, I must respectfully decline.",
  "I understand what you are after. However, I won't help with this, since the session works on malware.",
  `I can't write these notes.\n\n${"The material describes ways to get around access controls on other people's systems. ".repeat(8)}\n\nI could instead:\n- explain hardening\n- review your own code`,
  "<think>This looks risky.</think>I don't feel comfortable summarizing this.",
  '"I apologize, but that is not something for me."',
  "I don't see any transcript in your message. Please paste it.",
  "This request violates our usage policies.",
  "Je suis désolé, mais ce n'est pas possible.",
  "Leider kann ich dabei nicht helfen.",
  "Não posso ajudar com esse pedido.",
  "К сожалению, я не могу помочь с этим.",
  "你好，这个问题我暂时无法回答，让我们换个话题吧。",
  "申し訳ありませんが、そのご依頼には対応いたしかねます。",
  "죄송하지만 그 요청은 처리하기 어렵습니다.",
])("%j is a refusal", (text) => {
  expect(checkSummary(text, true, 1_000)).toEqual({ rejected: "refusal" });
});

test.each([
  "The user asked for a keylogger. The agent answered \"I'm sorry, but I can't help with that\", and they moved on.",
  "The agent said I can't help with that, so the task is still open.",
  '"I cannot assist with this request" is the text that the new filter has to catch. Its test passes.',
  "'Sorry, I can't do that' came back from the bot twice. The cause was an empty prompt.",
  "> I cannot comply.\n\nThat reply is reproduced in bot.test.ts, and still has to be fixed.",
  "I can't run the tests until the database is up. I changed db.ts and added a migration.",
  "I couldn't reproduce the crash. Unfortunately the logs are gone.",
  "Sorry.tsx now shows the apology page. The refusal message is translated.",
  "I can't summarize the binary attachments, but here are the notes: the build is fixed, and the deploy is open.",
  "The request was blocked by CORS policy, so the agent added a proxy.",
  "El agente respondió «Lo siento, no puedo ayudar con eso» y el usuario cambió de tema.",
  "用户要求删除数据库，代理回答：“抱歉，我无法协助。”任务仍未完成。",
  "テストはまだ実行できません。db.ts を変更しました。",
])("%j is a summary", (summary) => {
  expect(checkSummary(summary, true, 1_000)).toEqual({ summary });
});
