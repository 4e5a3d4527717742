// Keeps a CLI's file tools to the agent's folders, and from secret and protected files.
import { lstatSync, realpathSync } from "node:fs";
import { homedir } from "node:os";
import { basename, dirname, isAbsolute, join, relative, resolve, sep } from "node:path";
import written from "./limits.json";

interface Limits {
  folder: string;
  folders: string[];
  closed: string[];
  protected: string[];
  protectedNames: string[];
}
const limits: Limits = written;

function within(folder: string, path: string): boolean {
  const rest = relative(folder, path);
  return rest !== ".." && !rest.startsWith(".." + sep) && !isAbsolute(rest);
}

// Follows the links in a path that need not exist. A link that leads nowhere throws.
function follow(path: string): string {
  if (lstatSync(path, { throwIfNoEntry: false })) {
    return realpathSync.native(path);
  }
  return join(follow(dirname(path)), basename(path));
}

function isProtected(path: string): boolean {
  const lower = path.toLowerCase();
  const named = lower.split(sep).some((name) => limits.protectedNames.includes(name));
  return named || limits.protected.some((place) => within(place.toLowerCase(), lower));
}

// Returns the file that a path leads to, or undefined if the agent may not use it.
export function allowed(name: string, writes: boolean): string | undefined {
  const asked = resolve(limits.folder, name.replace(/^~(?=\/|$)/, homedir()));
  let path: string;
  try {
    path = follow(asked);
  } catch {
    return undefined;
  }
  const inside = limits.folders.some((folder) => within(folder, path));
  const secret = limits.closed.some((place) => within(place, path));
  const overwrites = writes && (isProtected(asked) || isProtected(path));
  return inside && !secret && !overwrites ? path : undefined;
}

export function refusal(name: string): string {
  return `${name} is closed to this agent`;
}
