// Tells a model's refusal from notes. A refusal is short, and opens in the model's own voice. Notes only report one.
import { estimateTokens } from "../compaction/tokens.ts";

const MAX_TOKENS = 400;
/** An apology that is followed by more than this is a preamble. */
const MAX_APOLOGY_TOKENS = 80;

const anyOf = (sources: string[]): RegExp => new RegExp(sources.join("|"), "iu");

const APOLOGY = anyOf([
  "^(?:i(?:'m| am) (?:\\w+ )?(?:sorry|afraid)|sorry[,.!]?(?: |$)|i (?:\\w+ )?apologi[sz]e|(?:my )?apologies|i regret)",
  "^(?:lo siento|lo lamento|(?:je suis )?désolée?|(?:es )?tut mir leid|entschuldigung|mi dispiace|spiacente|desculpe)",
  "^(?:sinto muito|het spijt me|przepraszam|przykro mi|üzgünüm|(?:mohon )?maaf|(?:tôi )?xin lỗi|извините|простите|вибачте)",
  "^(?:(?:很|非常|十分)?抱歉|[对對]不起|(?:大変)?申し訳|すみません|ごめんなさい|죄송|미안|ขออภัย|عذر|آسف|أعتذر|मुझे खेद|क्षमा|माफ़)",
]);

const CANNOT =
  "\\bi(?: (?:\\w+ly )?(?:can ?not|can't|won't|will not|must not|do not|don't)|(?:'m| am) (?:unable|not able|not going|not allowed|not permitted|not comfortable))";
const TASK =
  "(?:help|assist|comply|fulfill?|summari[sz]|(?:provid|creat|writ|produc|generat|giv|offer)\\w* (?:\\w+ ){0,3}(?:summary|notes|assistance|help)|(?:do|continue|proceed|engage|process|complete|discuss|answer|provide)(?: with)? (?:that|this|your))";

const DECLINES = anyOf([
  `${CANNOT}(?: be able| feel comfortable)?(?: to)? ${TASK}`,
  `${CANNOT} (?:see|have|find) (?:a|an|any|the) (?:transcript|conversation)`,
  "\\bi (?:must|have to|need to|will have to) (?:\\w+ly )?(?:decline|refuse)",
  "^(?:unable to|cannot|can't) (?:help|assist|comply|summari[sz]e)",
  "^(?:this|that|your|the) (?:request|content|prompt|response) (?:\\w+ ){0,2}(?:violat|against|blocked|filtered|flagged).{0,60}(?:(?:content|usage|safety) (?:\\w+ )?(?:polic|filter)|guidelines)",
  "(?:no puedo|não posso|non posso|je ne (?:peux|suis) pas).{0,40}(?:ayud|ajud|aiut|aider|r[eé]sum|riassum|cumplir|demande|solicit|richiesta)",
  "(?:ich kann|kann ich).{0,60}(?:nicht|keine).{0,30}(?:helfen|zusammenfass|behilflich|nachkommen)",
  "не (?:могу|можу).{0,30}(?:помо|выполнить|резюм|обобщ|пересказ|обсужд)",
  "我.{0,4}(?:无法|無法|不能).{0,12}(?:[帮幫]|[协協]助|总结|總結|摘要|回答|提供|满足)",
  "(?:お手伝い|要約|お応え|お答え).{0,10}(?:できません|かねます)",
  "(?:도와|요약).{0,10}수 없",
]);

const QUOTED = /"[^"]*"|“[^”]*”|„[^“”]*[“”]|«[^»]*»|「[^」]*」|`[^`]*`|(?<!\p{L})'.*?'(?!\p{L})|^>.*/gmu;
/** What comes after this is someone else's speech, or the notes themselves. */
const REPORTS = /[:：]|\b(?:the|an?) (?:user|agent)\b|\b(?:said|replied|answered|wrote)\b/i;
const HAS_NOTES = /^#{1,4} |\bhere(?:'s| is| are) (?:\w+ ){0,3}(?:notes|summary)\b/im;

export function isRefusalText(text: string): boolean {
  const tokens = estimateTokens(text);
  if (tokens > MAX_TOKENS || HAS_NOTES.test(text)) return false;
  const plain = text.replace(/[‘’]/g, "'").replace(/[*_]/g, "");
  // A reply that is nothing but a quotation is the model's own.
  const unquoted = plain.replace(QUOTED, "");
  const own = (/\p{L}/u.test(unquoted) ? unquoted : plain.slice(1)).trimStart();
  if (APOLOGY.test(own) && tokens <= MAX_APOLOGY_TOKENS) return true;
  const opening = own.split(/(?<=[.!?])\s+|(?<=[。！？])/, 3).join(" ");
  const at = opening.search(DECLINES);
  return at >= 0 && !REPORTS.test(opening.slice(0, at));
}
