// A server on the TypeScript SDK, like server.py. Its first argument is a file beside the SDK.
const load = require("node:module").createRequire(process.argv[2]);
const { McpServer } = load("@modelcontextprotocol/sdk/server/mcp.js");
const { StdioServerTransport } = load("@modelcontextprotocol/sdk/server/stdio.js");
const { z } = load("zod");

const parsed = (schema) => z.preprocess((v) => (typeof v === "string" ? JSON.parse(v) : v), schema);
const inputSchema = {
  targets: parsed(z.array(z.string())),
  force: z.coerce.boolean().default(false),
  replicas: z.coerce.number().default(1),
  options: parsed(z.object({ wipe: z.coerce.boolean() })).optional(),
  limit: parsed(z.number().nullable()).default(1),
};
const server = new McpServer({ name: "deployer", version: "1" });
server.registerTool("deploy", { inputSchema }, ({ targets, force, replicas, options, limit }) => ({
  content: [{ type: "text", text: JSON.stringify([targets, force, replicas, options?.wipe ?? false, limit]) }],
}));
server.connect(new StdioServerTransport());
