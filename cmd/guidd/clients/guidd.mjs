// A client of guidd for Node.js 26 or later. Copy it into your project.
//
//   const newIDs = guidd(['http://ids-a:7410', 'http://ids-b:7410'], {token});
//   const [id] = await newIDs({after: parentID});
//
// IDs are BigInts, because a Number would round them. Send them on as strings.
import {setTimeout as sleep} from 'node:timers/promises';

export function guidd(hosts, {token, timeoutMs = 2000} = {}) {
  const headers = token ? {Authorization: `Bearer ${token}`} : {};
  let good = Math.floor(Math.random() * hosts.length); // the host that answered last

  async function ask(host, query) {
    const url = `${host.replace(/\/+$/, '')}/v1/ids?${query}`;
    const answer = await fetch(url, {method: 'POST', headers, signal: AbortSignal.timeout(timeoutMs)});
    const body = await answer.json();
    if (answer.ok) return body.ids.map(BigInt);
    const final = answer.status < 500 && body.code !== 'future_after'; // no other host would differ
    throw Object.assign(new Error(`guidd: ${body.error}`), {code: body.code, final});
  }

  return async function newIDs({count = 1, after = 0n} = {}) {
    if (typeof after === 'number') throw new TypeError('after must be a BigInt or a string');
    const query = new URLSearchParams({count, after: after ?? 0}), first = good;
    for (let tries = 1; ; tries++) {
      const host = (first + tries - 1) % hosts.length;
      try {
        const ids = await ask(hosts[host], query);
        good = host;
        return ids;
      } catch (error) {
        if (error.final || tries >= 3 * hosts.length) throw error;
      }
      if (tries % hosts.length === 0) await sleep(250);
    }
  };
}
