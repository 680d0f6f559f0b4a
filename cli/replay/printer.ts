import { once } from "node:events";
import type { Step } from "../../shared/inspect/timeline/step.ts";
import { printable } from "../output/printable.ts";
import { line, screenOf, type Span } from "../output/screen.ts";
import { type Format, structured } from "../output/structured.ts";
import { stepFormatter } from "./text.ts";

/** Prints steps as they come, so that no format holds them all. */
export interface Printer {
  step(step: Step): Promise<void>;
  /** `summary` is for a program, and `closing` for a person. */
  end(summary: object, closing: Span[]): Promise<void>;
}

interface Layout {
  step(step: Step, isFirst: boolean): string;
  end(summary: object, closing: Span[], isEmpty: boolean): string;
}

const layouts: Record<Format, () => Layout> = {
  text() {
    const screen = screenOf(process.stdout);
    return {
      step: stepFormatter(screen),
      end: (_, closing, isEmpty) =>
        closing.length > 0 ? `${isEmpty ? "" : "\n"}${line(screen, closing)}\n` : "",
    };
  },
  // One step a line, so that grep works too.
  json: () => ({
    step: (step, isFirst) => `${isFirst ? '{"steps":[' : ","}\n${printable(JSON.stringify(step))}`,
    end: (summary, _, isEmpty) => `${isEmpty ? '{"steps":[' : ""}\n],"summary":${JSON.stringify(summary)}}\n`,
  }),
  yaml: () => ({
    step: (step, isFirst) => (isFirst ? "steps:\n" : "") + structured("yaml", [step]),
    end: (summary, _, isEmpty) => (isEmpty ? "steps: []\n" : "") + structured("yaml", { summary }),
  }),
};

export function printer(format: Format, beforeWriting: () => void = () => {}): Printer {
  const layout = layouts[format]();
  let isEmpty = true;

  async function write(text: string): Promise<void> {
    beforeWriting();
    if (!process.stdout.write(text)) await once(process.stdout, "drain");
  }

  return {
    step(step) {
      const text = layout.step(step, isEmpty);
      isEmpty = false;
      return write(text);
    },
    end: (summary, closing) => write(layout.end(summary, closing, isEmpty)),
  };
}
