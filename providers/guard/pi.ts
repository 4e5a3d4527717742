// The guard as an extension of pi.
import { allowed, refusal } from "./paths.ts";

interface ToolCall {
  toolName: string;
  input: { path?: string };
}
type Verdict = { block: true; reason: string } | undefined;

function judge(call: ToolCall): Verdict {
  // pi reads a path in this way too.
  const name = (call.input.path || ".").replace(/^@/, "").replace(/\p{Zs}/gu, " ");
  const path = allowed(name, call.toolName === "write" || call.toolName === "edit");
  if (path === undefined) {
    return { block: true, reason: refusal(name) };
  }
  call.input.path = path;
  return undefined;
}

export default function (pi: { on(event: "tool_call", handler: (call: ToolCall) => Verdict): void }): void {
  pi.on("tool_call", judge);
}
