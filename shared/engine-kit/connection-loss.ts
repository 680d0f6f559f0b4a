import type { Duplex } from "node:stream";

/** Rejects with the cause once any layer of a connection fails or ends. Drivers hide the cause, or never notice. */
export function lossOf(...layers: Duplex[]): Promise<never> {
  return new Promise((_resolve, reject) => {
    // When TLS rejects a certificate, the layer under it closes before the error is emitted.
    const closed = (): void =>
      reject(layers.find(({ errored }) => errored)?.errored ?? new Error("the server closed the connection"));
    for (const layer of new Set(layers)) layer.on("error", reject).on("end", closed).on("close", closed);
  });
}

export interface Exchanges {
  /** Waits for a reply, or rejects with the cause of the connection's loss. */
  reply<Reply>(awaited: Promise<Reply>): Promise<Reply>;
  isBusy: () => boolean;
}

/** For a connection that may last an hour. A race with `lost` would hold on to every reply until then. */
export function exchangesUntil(lost: Promise<never>): Exchanges {
  const waiting = new Set<(error: unknown) => void>();
  let isLost = false;
  lost.catch((error: unknown) => {
    isLost = true;
    for (const reject of waiting) reject(error);
  });
  return {
    reply<Reply>(awaited: Promise<Reply>) {
      if (isLost) return Promise.race([lost, awaited]);
      return new Promise<Reply>((resolve, reject) => {
        waiting.add(reject);
        awaited.finally(() => waiting.delete(reject)).then(resolve, reject);
      });
    },
    isBusy: () => waiting.size > 0,
  };
}
