import { byId, on } from "./dom.js";

on("reply", "#new-token", (_, { detail }) => {
  byId("token").value = detail.token;
  byId("token-dialog").onclose = () => location.reload();
  byId("token-dialog").showModal();
});
