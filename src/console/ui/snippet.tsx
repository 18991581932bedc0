import type { JSX } from "preact";
import { useRef, useState } from "preact/hooks";
import { Icon } from "./icon.tsx";

export function Snippet({ caption, text }: { caption: string; text: string }): JSX.Element {
  const [copied, setCopied] = useState<{ text: string; outcome: string }>();
  const block = useRef<HTMLPreElement>(null);
  const copy = async (): Promise<void> => {
    try {
      await navigator.clipboard.writeText(text);
      setCopied({ text, outcome: "Copied" });
    } catch {
      // A page that is served over plain http has no clipboard.
      if (block.current) getSelection()?.selectAllChildren(block.current);
      setCopied({ text, outcome: "Selected" });
    }
  };
  const outcome = copied?.text === text ? copied.outcome : undefined;
  return (
    <figure class="snippet">
      <figcaption>
        {caption}
        <button type="button" class="quiet" aria-live="polite" onClick={copy}>
          <Icon name={outcome ? "check" : "copy"} />
          {outcome ?? "Copy"}
        </button>
      </figcaption>
      <pre ref={block}>{text}</pre>
    </figure>
  );
}
