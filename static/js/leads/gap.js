// Shows the outcome once a gap's questions have all been asked again.
import { request } from "../server.js";

while ((await request(location.pathname)).checking !== 0) await new Promise((resume) => setTimeout(resume, 1000));
location.reload();
