// The guard as a plugin of cline.
import { existsSync, renameSync } from "node:fs";
import { allowed, refusal } from "../paths.ts";

interface ToolCall {
  toolCall: { toolName: string };
  input: unknown;
}
type Verdict = { skip: true; reason: string } | undefined;

// cline takes a tool's input in many shapes, so each text in it is looked at.
function texts(value: unknown): string[] {
  if (typeof value === "string") {
    return [value];
  }
  return Object.values(value ?? {}).flatMap(texts);
}

// For cline only a line feed ends a line, so a path may hold the other line breaks.
const patchHeader = /^[ \t]*\*\*\* (?:(?:Add|Update|Delete) File|Move to):([^\n]*)/gm;

function namesIn(tool: string, input: unknown): string[] {
  switch (tool) {
    case "read_files":
      return texts(input);
    case "editor":
      return texts((input as { path?: unknown }).path);
    case "apply_patch":
      return texts(input).flatMap((patch) => [...patch.matchAll(patchHeader)].map((header) => header[1].trim()));
    default:
      return [];
  }
}

function beforeTool(call: ToolCall): Verdict {
  const tool = call.toolCall.toolName;
  const closed = namesIn(tool, call.input).find((name) => allowed(name, tool !== "read_files") === undefined);
  return closed === undefined ? undefined : { skip: true, reason: refusal(closed) };
}

// Gives the agent its tools, which are off until the guard is in force.
function setup(): void {
  const settings = process.env.CLINE_GLOBAL_SETTINGS_PATH as string;
  const guarded = settings + ".guarded";
  if (existsSync(guarded)) {
    renameSync(guarded, settings);
  }
}

export default { name: "agent-factory-guard", manifest: { capabilities: ["hooks"] }, setup, hooks: { beforeTool } };
