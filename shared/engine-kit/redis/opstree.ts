import { type Server, tlsFrom, variable } from "../discovery/clues.ts";

/** OT-CONTAINER-KIT's operator names the certificates in the same variables for every kind of Redis. */
export function opstreeTls(server: Server | undefined): ReturnType<typeof tlsFrom> {
  return tlsFrom(
    server,
    variable(server, "REDIS_TLS_CA_CERT", "REDIS_TLS_CA_KEY") ?? "/tls/ca.crt",
    variable(server, "REDIS_TLS_CERT"),
    variable(server, "REDIS_TLS_CERT_KEY"),
  );
}
