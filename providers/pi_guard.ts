// A pi extension that keeps the file tools to the agent's folders, and from secret and protected files.
import { lstatSync, readFileSync, realpathSync } from "node:fs";
import { homedir } from "node:os";
import { basename, dirname, isAbsolute, join, relative, resolve, sep } from "node:path";

interface Limits {
  folders: string[];
  closed: string[];
  protected: string[];
  protectedNames: string[];
}
interface ToolCall {
  toolName: string;
  input: { path?: string };
}
type Verdict = { block: true; reason: string } | undefined;

function within(folder: string, path: string): boolean {
  const rest = relative(folder, path);
  return rest !== ".." && !rest.startsWith(".." + sep) && !isAbsolute(rest);
}

// Follows the links in a path that need not exist. A link that leads nowhere throws, which blocks the call.
function follow(path: string): string {
  if (lstatSync(path, { throwIfNoEntry: false })) {
    return realpathSync.native(path);
  }
  return join(follow(dirname(path)), basename(path));
}

function isProtected(limits: Limits, path: string): boolean {
  const lower = path.toLowerCase();
  const named = lower.split(sep).some((name) => limits.protectedNames.includes(name));
  return named || limits.protected.some((place) => within(place.toLowerCase(), lower));
}

function judge(limits: Limits, call: ToolCall): Verdict {
  // pi reads a path in this way too.
  const written = (call.input.path || ".").replace(/^@/, "").replace(/\p{Zs}/gu, " ");
  const asked = resolve(written.replace(/^~(?=\/|$)/, homedir()));
  const path = follow(asked);
  const inside = limits.folders.some((folder) => within(folder, path));
  const secret = limits.closed.some((place) => within(place, path));
  const writes = call.toolName === "write" || call.toolName === "edit";
  const overwrites = writes && (isProtected(limits, asked) || isProtected(limits, path));
  if (!inside || secret || overwrites) {
    return { block: true, reason: `${written} is closed to this agent` };
  }
  call.input.path = path;
  return undefined;
}

export default function (pi: { on(event: "tool_call", handler: (call: ToolCall) => Verdict): void }): void {
  const limits: Limits = JSON.parse(readFileSync(process.env.PI_GUARD_LIMITS ?? "", "utf8"));
  pi.on("tool_call", (call) => judge(limits, call));
}
