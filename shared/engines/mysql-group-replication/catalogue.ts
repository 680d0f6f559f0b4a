import { type Actions, defineFindings } from "../../engine-kit/catalogue.ts";
import type { Command } from "./commands.ts";

export const finding = defineFindings({});

export const actions = {} as Actions<Command>;
