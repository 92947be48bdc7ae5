// An HTTP service. With LOG=FILE it appends each request to that file, and syncs it before it answers.
const fs = require("node:fs");
const http = require("node:http");

const log = process.env.LOG && fs.openSync(process.env.LOG, "w");

function record(line, done) {
  if (!log) return done();
  fs.write(log, line, (error) => (error ? done(error) : fs.fdatasync(log, done)));
}

const server = http.createServer((request, response) => {
  record(`${request.method} ${request.url}\n`, (error) => {
    response.statusCode = error ? 500 : 200;
    response.setHeader("Content-Type", "application/json");
    response.end(JSON.stringify({ path: request.url, saved: !error }));
  });
});
server.listen(Number(process.env.PORT), "127.0.0.1");
