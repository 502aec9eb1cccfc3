// Drives a server with an official TypeScript client, and prints what comes back.
// Usage: node client.cjs INSTALLED sdk|client SCENE COMMAND...
// INSTALLED is any file from which the packages can be required.
const [installed, sdk, scene, command, ...args] = process.argv.slice(2);
const load = require("node:module").createRequire(installed);
const first = sdk === "sdk";
const { Client } = load(first ? "@modelcontextprotocol/sdk/client/index.js" : "@modelcontextprotocol/client");
const { StdioClientTransport } = load(first ? "@modelcontextprotocol/sdk/client/stdio.js" : "@modelcontextprotocol/client/stdio");
const schemas = first && load("@modelcontextprotocol/sdk/types.js");

const capabilities = scene === "everything" ? { sampling: {}, elicitation: {}, roots: {} } : {};
const client = new Client({ name: "test", version: "1" }, { capabilities });

function answer(schema, method, result) {
  client.setRequestHandler(first ? schemas[schema] : method, async () => result);
}

function print(result) {
  console.log((result.isError ? "error: " : "") + result.content.map((block) => block.text).join(" "));
}

async function call(name, input, options) {
  const params = { name, arguments: input };
  print(await (first ? client.callTool(params, undefined, options) : client.callTool(params, options)));
}

const scenes = {
  async everything() {
    await call("echo", { message: "héllo" });
    await call("trigger-sampling-request", { prompt: "say" });
    await call("trigger-elicitation-request", {});
    await call("get-roots-list", {});
    const stop = new AbortController();
    const onprogress = ({ progress }) => {
      console.log("progress", progress);
      stop.abort();
    };
    await call("trigger-long-running-operation", { duration: 600, steps: 1200 }, { onprogress, signal: stop.signal })
      .catch(() => console.log("cancelled"));
  },
  // These tools have output schemas, which the client holds each result against.
  async files() {
    await call("write_file", { path: "a.txt", content: "two" });
    await call("move_file", { source: "a.txt", destination: "b.txt" });
    await call("create_directory", { path: "d" });
  },
  async task() {
    const params = { name: "simulate-research-query", arguments: { topic: "sagas" } };
    for await (const message of client.experimental.tasks.callToolStream(params, undefined, { task: { ttl: 60000 } })) {
      console.log(message.type, message.error ?? "");
      if (message.result) print(message.result);
    }
  },
};

async function main() {
  if (scene === "everything") {
    answer("CreateMessageRequestSchema", "sampling/createMessage", { model: "none", role: "assistant", content: { type: "text", text: "a sample" } });
    answer("ElicitRequestSchema", "elicitation/create", { action: "accept", content: { name: "the operator" } });
    answer("ListRootsRequestSchema", "roots/list", { roots: [{ uri: "file:///the/root" }] });
  }
  await client.connect(new StdioClientTransport({ command, args, env: process.env }));
  await client.listTools();
  await scenes[scene]();
  await client.close();
}

main().catch((error) => {
  console.error(error);
  process.exit(1);
});
