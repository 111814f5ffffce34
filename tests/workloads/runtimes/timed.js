// usage: timed.js ROUNDS
//
// Each round takes 100 ms, split 50:30:20 among functions that print "timed NAME NANOSECONDS".
let sink = 0;

// Node has no clock for one thread, but the others are nearly idle.
function now() {
	const usage = process.cpuUsage();
	return (usage.user + usage.system) * 1000;
}

function half() {
	for (let i = 0; i < 300000; i++)
		sink = (sink * 31 + i) | 0;
}

function third() {
	for (let i = 0; i < 300000; i++)
		sink ^= (sink << 13) + i;
}

function fifth() {
	for (let i = 0; i < 300000; i++)
		sink = (sink + (sink >>> 7) + i) | 0;
}

// With three targets, the call is not inlined.
function measure(work, milliseconds) {
	const start = now();
	while (now() - start < milliseconds * 1e6)
		work();
	return `timed ${work.name} ${now() - start}\n`;
}

function main() {
	let times = `pid ${process.pid}\n`;
	for (let round = Number(process.argv[2]); round > 0; round--)
		times += measure(half, 50) + measure(third, 30) + measure(fifth, 20);
	process.stdout.write(times);
}

main();
