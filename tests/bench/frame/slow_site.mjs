// Answers POST /e/<n> with line n of a file, after a delay: node slow_site.mjs PORT FILE MILLISECONDS
import { readFileSync } from 'node:fs';
import { createServer } from 'node:http';

const [port, file, delayMs] = process.argv.slice(2);
const answers = readFileSync(file, 'utf8').split('\n');

const server = createServer((request, response) => {
  request.resume();
  response.setHeader('content-type', 'application/json');
  setTimeout(() => response.end(answers[request.url.slice('/e/'.length)]), +delayMs);
});
server.keepAliveTimeout = 300_000;
server.listen({ host: '127.0.0.1', port: +port, backlog: 16384 });
