export const signInPaths = { start: "/sign-in/provider", callback: "/sign-in/callback" } as const;
