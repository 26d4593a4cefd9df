// A real OpenID Connect provider on loopback: node provider.mjs PORT REDIRECT_URI...

import { generateKeyPairSync } from "node:crypto";
import { createServer } from "node:http";
import { text } from "node:stream/consumers";
import Provider from "oidc-provider";

const [port, ...redirects] = process.argv.slice(2);
const people = {
  ann: { email: "Ann@Example.com", email_verified: true },
  bob: { email: "bob@example.com", email_verified: true },
  cy: { email: "cy@partner.test", email_verified: true, groups: ["staff", "On call"] },
  eve: { email: "ann@example.com", email_verified: false },
  zed: { email: "zed@notexample.com", email_verified: true },
};
const { privateKey } = generateKeyPairSync("rsa", { modulusLength: 2048 });
const provider = new Provider(`http://127.0.0.1:${port}`, {
  clients: [{ client_id: "briefrun", client_secret: "a+secret/with=signs", redirect_uris: redirects }],
  claims: { email: ["email", "email_verified"], groups: ["groups"] },
  cookies: { keys: ["for tests"] },
  jwks: { keys: [privateKey.export({ format: "jwk" })] },
  pkce: { required: () => true },
  features: { devInteractions: { enabled: false } }, // Their pages load a font from another host.
  findAccount: (_, sub) => ({ accountId: sub, claims: () => ({ sub, ...people[sub] }) }),
});

async function logIn(request, response) {
  const { params } = await provider.interactionDetails(request, response);
  if (request.method === "GET") {
    response.setHeader("Content-Type", "text/html");
    return response.end('<form method="post"><label>Login <input name="login"></label><button>Continue</button></form>');
  }
  const accountId = new URLSearchParams(await text(request)).get("login");
  if (!people[accountId]) {
    return provider.interactionFinished(request, response, { error: "access_denied", error_description: "no such person" });
  }
  const grant = new provider.Grant({ accountId, clientId: params.client_id });
  grant.addOIDCScope(params.scope);
  await provider.interactionFinished(request, response, { login: { accountId }, consent: { grantId: await grant.save() } });
}

const serve = provider.callback();
createServer((request, response) => (request.url.startsWith("/interaction/") ? logIn : serve)(request, response))
  .listen(port, "127.0.0.1", () => console.log("listening"));
