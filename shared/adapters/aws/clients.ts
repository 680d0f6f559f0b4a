/** Where AWS is. Whatever is left out comes from the SDK's usual environment. */
export interface AwsConnection {
  endpoint?: string;
  region?: string;
  credentials?: { accessKeyId: string; secretAccessKey: string };
}

/** The SDK has no timeout of its own. Three attempts fit well inside a function's. */
export const shortTimeouts = {
  maxAttempts: 3,
  requestHandler: {
    connectionTimeout: 2000,
    requestTimeout: 3000,
    throwOnRequestTimeout: true,
    // The request's timeout ends with the reply's headers, so the body needs this one.
    socketTimeout: 3000,
  },
};

/** For calls that are better waited for than repeated, where no function's timeout is running. */
export const longTimeouts = {
  requestHandler: {
    connectionTimeout: 20_000,
    requestTimeout: 20_000,
    throwOnRequestTimeout: true,
    socketTimeout: 20_000,
  },
};
