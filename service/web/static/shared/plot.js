// An SVG on the page. It is shown as an image, in which nothing can run.

/** Show a plot, or only the strip of it that the service has given this name. */
export function showPlot(image, svg, strip) {
  const box = strip && new RegExp(`<view id="${strip}" viewBox="0 \\d+ (\\d+) (\\d+)"`).exec(svg);
  const address = URL.createObjectURL(new Blob([svg], { type: "image/svg+xml" }));
  URL.revokeObjectURL(image.src.split("#")[0]);
  image.src = box ? `${address}#${strip}` : address;
  image.style.aspectRatio = box ? `${box[1]} / ${box[2]}` : "";
}
