import { defineFindings } from "../../engine-kit/catalogue.ts";

export const finding = defineFindings({});
