import path from "node:path";

/** Gives the file that a request for `name` is served from. */
export function locate(root, name) {
  return path.join(root, name);
}
