/** Runs `write` one at a time. The calls that arrive during one write share the next, and so its wait for the disk. */
export function batchedWrites(write: () => Promise<void>): () => Promise<void> {
  let next: Promise<void> | undefined;
  let last = Promise.resolve();
  function start(): Promise<void> {
    next = undefined;
    return write();
  }
  return () => (last = next ??= last.then(start, start));
}
