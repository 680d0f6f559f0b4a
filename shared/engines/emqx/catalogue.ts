import { type Actions, defineFindings } from "../../engine-kit/catalogue.ts";

export const finding = defineFindings({});

export const actions = {} as Actions;
