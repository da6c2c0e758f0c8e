// Swagger UI on this service's OpenAPI document.

const root = new URL(".", location.href).href;
const spec = await (await fetch("openapi.json")).json();

document.documentElement.classList.toggle("dark-mode", matchMedia("(prefers-color-scheme: dark)").matches);
SwaggerUIBundle({
  // Naming the server makes "Try it out" work behind a path prefix.
  spec: { ...spec, servers: [{ url: root.replace(/\/$/, "") }] },
  dom_id: "#docs",
  deepLinking: true,
  defaultModelsExpandDepth: 0,
  syntaxHighlight: false, // colouring a long reply freezes the page
  validatorUrl: null, // its badge would send this address to swagger.io
});
