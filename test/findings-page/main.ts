// `npm run findings`: writes the reference page from the catalogue.

import { writeFile } from "node:fs/promises";
import { findingsPage, pagePath } from "./page.ts";

await writeFile(pagePath, findingsPage());
