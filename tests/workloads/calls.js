// Call chains that the tests know. The argument is how many milliseconds to run for.
function spin(count) {
  let sum = 0;
  for (let i = 0; i < count; i++)
    sum = (sum * 31 + i) % 1000003; // the hot line
  return sum;
}
function tiny(value) { return value + 1; }
function often(count) {
  let sum = 0;
  for (let i = 0; i < count; i++) sum = tiny(sum);
  return sum;
}
function compare(a, b) { return a - b; }
function sorts(count) {
  const values = [];
  for (let i = 0; i < count; i++) values.push(i * 7919 % 1009);
  return values.sort(compare)[0];
}
function outer() { return spin(20000) + often(20000) + sorts(500); }
function drive(milliseconds) {
  outer();
  // V8 holds back the last 4 KiB of its dump. These push the functions above out of that buffer.
  for (let i = 0; i < 8; i++) new Function(`return ${i}`)();
  const start = process.cpuUsage().user;
  while (process.cpuUsage().user - start < 1000 * milliseconds) outer();
}
drive(Number(process.argv[2]));
