import type { DialSql } from "./client.ts";

export const dialSql: DialSql = async (context, target) => {
  const { connect } = await import("./driver.ts");
  return connect(context, target);
};
