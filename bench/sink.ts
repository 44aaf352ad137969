// Takes whatever an Inngest client sends, and runs nothing.
import { createServer } from "node:http";
import { listen, serveRequests } from "./process.ts";

const server = createServer((request, response) => {
  request
    .resume()
    .on("end", () =>
      response.writeHead(200, { "content-type": "application/json" }).end('{"status":200,"ids":[]}'),
    );
});
server.keepAliveTimeout = 0;
const url = await listen(server);
serveRequests({ url: async () => url });
