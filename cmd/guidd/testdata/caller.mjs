// Usage: node caller.mjs TOKEN HOST... For each line of input, "COUNT AFTER", it prints the IDs or the error's code.
import {createInterface} from 'node:readline';
import {guidd} from '../clients/guidd.mjs';

const [token, ...hosts] = process.argv.slice(2);
const newIDs = guidd(hosts, {token});
for await (const line of createInterface({input: process.stdin})) {
  const [count, after] = line.split(' ');
  console.log(await newIDs({count, after: BigInt(after)}).then(ids => ids.join(' '), error => `${error.code}: ${error}`));
}
