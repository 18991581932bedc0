export const DONE = "data: [DONE]\n\n";

export function frame(data: any, name?: string) {
  return `${name ? `event: ${name}\n` : ""}data: ${JSON.stringify(data)}\n\n`;
}

/** Parts a text into at most four deltas, never inside a character. */
export function deltas(text: string) {
  const characters = [...text];
  const size = Math.max(8, Math.ceil(characters.length / 4));
  return Array.from({ length: Math.ceil(characters.length / size) }, (_, i) =>
    characters.slice(i * size, (i + 1) * size).join(""),
  );
}
