/** Cuts between characters, so that the text has at most `limit` bytes of UTF-8 once each is passed through `escape`. */
export function truncate(
  text: string,
  limit: number,
  escape = (character: string): string => character,
): string {
  const characters = Array.from(text.slice(0, limit + 1), escape);
  if (Buffer.byteLength(characters.join("")) <= limit) return characters.join("");
  let left = limit - Buffer.byteLength("…");
  return `${characters.filter((character) => (left -= Buffer.byteLength(character)) >= 0).join("")}…`;
}
