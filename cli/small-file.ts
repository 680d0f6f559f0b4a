import { readTextFiles } from "../shared/base/files/text.ts";

/** A small file, or `-`, however it was saved. */
export async function readOneFile(path: string): Promise<string> {
  const texts: string[] = [];
  for await (const { text } of readTextFiles([path], { maxMebibytes: 1 })) texts.push(text);
  return texts.join("\n");
}
