import { readdirSync } from "node:fs";

/** The layers of shared/. Each may import only itself and those above it. docs/code-map.md says what they hold. */
const layers = [
  "base",
  "model",
  "kubernetes",
  "engine-kit",
  "engines",
  "reconcile",
  "forwarder",
  "inspect",
  "fleet",
  "runtime",
  "adapters",
];

/** Services is a concern that any engine may use. */
const engines = readdirSync(new URL("shared/engines", import.meta.url), { withFileTypes: true })
  .filter((entry) => entry.isDirectory() && entry.name !== "services")
  .map(({ name }) => name);

const folders = (names, message) => ({ regex: `(^|/)\\.\\./(${names.join("|")})/`, message });
const noTests = folders(["test"], "Source never imports tests.");
const noEntries = folders(["cli", "functions", "infra", "test"], "Entries import shared, never the reverse.");
const noOtherEngine = [
  folders(engines, "No engine imports another."),
  { regex: "/(registry|all)\\.ts$", message: "No engine imports another." },
];
const noDriverPackage = {
  regex: "^(ioredis|mysql2|cassandra-driver|mongodb)(/|$)",
  allowTypeImports: true,
  message: "Only a driver.ts imports a database's driver.",
};
const noDriverFile = {
  regex: "/driver\\.ts$",
  allowTypeImports: true,
  message: "Load driver.ts on first use, from dial.ts.",
};
const noInputOrOutput = {
  regex:
    "^(node:|@aws-|@kubernetes/|ws$)|/(http|client|transport|pod-socket|context|probe|read-group|observe|run|dial)\\.ts$",
  allowTypeImports: true,
  message: "A plan is pure: it imports no I/O.",
};

const forbid = (files, patterns) => ({ files, rules: { "no-restricted-imports": ["error", { patterns }] } });

/** A later override replaces an earlier one's list, so each repeats its layer's. */
function overridesFor(folder, layer, own = []) {
  const below = layers.slice(layers.indexOf(layer) + 1);
  const order =
    below.length > 0 ? [folders(below, `The ${layer} layer imports only the layers above it.`)] : [];
  const always = [noEntries, ...order, ...own];
  const usual = [...always, noDriverPackage, noDriverFile];
  return [
    forbid([`${folder}/**`], usual),
    forbid([`${folder}/**/dial.ts`], [...always, noDriverPackage]),
    forbid([`${folder}/**/driver.ts`], always),
    forbid([`${folder}/**/{plan,guard}.ts`, `${folder}/**/plan/**`], [...usual, noInputOrOutput]),
  ];
}

export default {
  plugins: ["typescript", "import", "unicorn", "oxc", "promise"],
  categories: { correctness: "error" },
  rules: {
    "typescript/no-explicit-any": "error",
    "typescript/no-non-null-assertion": "error",
    "typescript/explicit-function-return-type": ["error", { allowExpressions: true }],
    "typescript/switch-exhaustiveness-check": ["error", { considerDefaultExhaustiveForUnions: true }],
    "typescript/no-floating-promises": "error",
    "typescript/no-misused-promises": "error",
    "typescript/no-unsafe-assignment": "error",
    "typescript/no-unsafe-member-access": "error",
    "typescript/no-unsafe-return": "error",
    "import/no-cycle": "error",
    "import/no-duplicates": "error",
    eqeqeq: "error",
    // A flat switch counts once, so that a plan can list all of its states in one place.
    complexity: ["error", { max: 14, variant: "modified" }],
    "max-depth": ["error", 3],
    "max-params": ["error", 4],
    "max-lines": ["error", { max: 250, skipBlankLines: true, skipComments: true }],
  },
  overrides: [
    forbid(["cli/**", "functions/**", "infra/**"], [noTests]),
    ...layers.flatMap((layer) => overridesFor(`shared/${layer}`, layer)),
    ...overridesFor("shared/engines/*", "engines", noOtherEngine),
    ...overridesFor("shared/adapters/*", "adapters", [
      folders(["aws", "local"], "No adapter imports the other."),
    ]),
    {
      files: ["shared/**/{plan,guard}.ts", "shared/**/plan/**"],
      rules: {
        "no-restricted-properties": [
          "error",
          { object: "Date", property: "now", message: "Use the snapshot's time." },
          { object: "Math", property: "random" },
        ],
        "no-restricted-globals": ["error", "process", "fetch", "setTimeout", "performance", "crypto"],
        // One decision stays in one file, even if that makes it long.
        "max-lines": ["error", { max: 400, skipBlankLines: true, skipComments: true }],
      },
    },
    {
      files: ["test/**", "*.js"],
      rules: {
        "typescript/explicit-function-return-type": "off",
        "typescript/no-non-null-assertion": "off",
        "typescript/no-unsafe-assignment": "off",
        "typescript/no-unsafe-member-access": "off",
        "typescript/no-unsafe-return": "off",
        "max-lines": ["error", { max: 500 }],
      },
    },
  ],
};
