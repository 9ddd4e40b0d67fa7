// Prints a module's imports, and what its `run` returns the first and the second time.
const bytes = require("node:fs").readFileSync(process.argv[2]);
const compiled = new WebAssembly.Module(bytes);
const { run } = new WebAssembly.Instance(compiled, {}).exports;
console.log(JSON.stringify({ imports: WebAssembly.Module.imports(compiled), results: [run(), run()] }));
