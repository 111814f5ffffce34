// usage: node -e SOURCE ROUNDS. Each round spends 60 ms in one function.
function containedWork(until) {
  let value = 1;
  while (Date.now() < until)
    for (let i = 0; i < 1e6; i++) value = (value * 31 + i) | 0;
  return value;
}

for (let round = 0; round < Number(process.argv[1]); round++) containedWork(Date.now() + 60);
