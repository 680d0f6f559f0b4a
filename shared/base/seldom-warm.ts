import * as z from "zod";

// Import this first in a function that only a fault wakes, and that therefore starts cold nearly every time. zod would
// compile each schema on its first use, which repays its cost only over many passes.
z.config({ jitless: true });
