import fc from "fast-check";

// One commit must always give one result, so property tests draw from a fixed seed.
fc.configureGlobal({ seed: Number(process.env["REKNIT_TEST_SEED"] ?? 933) });
