// @ts-check
// operf starts newer Nodes with V8 options, followed by --require and this file. A worker thread
// that is handed process.execArgv refuses such options, so the program must not see them.
"use strict";

const ours = process.execArgv.indexOf(__filename);
if (ours >= 0)
	process.execArgv.splice(0, ours + 1);
delete require.cache[__filename];
