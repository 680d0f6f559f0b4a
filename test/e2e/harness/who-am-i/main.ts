// A program for a pod, with which the lab's own test asks the API server who the pod is.
import { readFileSync } from "node:fs";
import { createServer } from "node:http";

const token = readFileSync("/var/run/secrets/kubernetes.io/serviceaccount/token", "utf8");

async function whoAmI(): Promise<string> {
  const reply = await fetch(
    "https://kubernetes.default.svc/apis/authentication.k8s.io/v1/selfsubjectreviews",
    {
      method: "POST",
      headers: { authorization: `Bearer ${token}`, "content-type": "application/json" },
      body: JSON.stringify({ apiVersion: "authentication.k8s.io/v1", kind: "SelfSubjectReview" }),
    },
  );
  return reply.text();
}

createServer((_request, response) => {
  void whoAmI()
    .catch(String)
    .then((text) => response.end(text));
}).listen(8080);
