// A reporter's script. It exits with 1 while a request can leave the folder.
import { locate } from "./src/paths.js";

let file;
try {
  file = locate("/www", "../../etc/passwd");
} catch {
  process.exit(0);
}
console.log(`served ${file}`);
process.exit(file.startsWith("/www/") ? 0 : 1);
