import { openReader } from "./reader.js";

openReader(document.querySelector(".reader"));
