// An echo server for `ringmark run -s 'exec:node echo.js'`.
const net = require("node:net");

const server = net.createServer({ noDelay: true }, (socket) => {
  // The load client ends its connections with a reset.
  socket.on("error", () => socket.destroy());
  socket.pipe(socket);
});
server.listen({ host: "127.0.0.1", port: Number(process.env.PORT), backlog: 4096 });
