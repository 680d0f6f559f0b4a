import type { Dial } from "./client.ts";

export const dialMongodb: Dial = async (context, pod, credentials) => {
  const { connect } = await import("./driver.ts");
  return connect(context, pod, credentials);
};
