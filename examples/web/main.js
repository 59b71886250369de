// Run the file from `depthsr export` on a depth map and a photo. docs/devices.md has the commands.
import { decode, encode, hasPngSignature } from "fast-png";
import { InferenceSession, Tensor } from "onnxruntime-web";

const ASPECT_TOLERANCE = 0.02;
const [form, status, link, canvas] = ["form", "output", "a", "canvas"].map((tag) => document.querySelector(tag));
let session;

async function upsample(depth, guide) {
  const [[h, w], [height, width]] = [depth.dims, guide.dims];
  if (width < w || Math.abs((width * h) / (height * w) - 1) > ASPECT_TOLERANCE) {
    throw new Error(`the depth is ${w}x${h} and the photo is ${width}x${height}; give a larger photo of the same view`);
  }
  session ??= await InferenceSession.create("depthsr.onnx");
  return (await session.run({ depth, guide })).upsampled;
}

// A canvas would keep only 8 bits of the depth.
async function readDepth(file) {
  const bytes = await file.bytes();
  const png = hasPngSignature(bytes) && decode(bytes);
  if (png.depth !== 16 || png.channels !== 1) throw new Error(`${file.name} is no 16-bit grey PNG; export the depth as one`);
  const values = Float32Array.from(png.data, (value) => (value === 65535 ? 0 : value)); // Both mean missing.
  if (!values.some(Boolean)) throw new Error(`${file.name} has no valid pixel; check the file`);
  return new Tensor("float32", values, [png.height, png.width]);
}

async function readPhoto(file) {
  // Depth lies as the sensor stored it, so the browser must not find the EXIF tag by which it would turn the photo.
  const bytes = await file.bytes();
  const exif = new TextDecoder("latin1").decode(bytes.subarray(0, 2 ** 16)).indexOf("Exif\0\0");
  if (exif >= 0) bytes[exif] = 0;
  const image = await createImageBitmap(new Blob([bytes]), { colorSpaceConversion: "none" });
  const context = new OffscreenCanvas(image.width, image.height).getContext("2d");
  context.drawImage(image, 0, 0);
  const rgb = context.getImageData(0, 0, image.width, image.height).data.filter((_, at) => at % 4 < 3);
  return new Tensor("uint8", new Uint8Array(rgb.buffer), [image.height, image.width, 3]);
}

function show({ data, dims: [height, width] }) {
  const nearest = data.reduce((a, b) => Math.min(a, b));
  const picture = new ImageData(width, height);
  data.forEach((value, at) => picture.data.fill((255 * nearest) / value, 4 * at, 4 * at + 3).fill(255, 4 * at + 3, 4 * at + 4));
  Object.assign(canvas, { width, height }).getContext("2d").putImageData(picture, 0, 0);
  const png = encode({ width, height, depth: 16, channels: 1, data: Uint16Array.from(data, Math.round) });
  URL.revokeObjectURL(link.href);
  link.href = URL.createObjectURL(new Blob([png], { type: "image/png" }));
  link.hidden = canvas.hidden = false;
  status.textContent = `Enlarged to ${width}x${height}.`;
}

form.addEventListener("change", async () => {
  const [depth, photo] = [form.depth.files[0], form.photo.files[0]];
  if (!depth || !photo) return;
  link.hidden = canvas.hidden = form.inert = true;
  status.textContent = "Working…";
  try {
    show(await upsample(await readDepth(depth), await readPhoto(photo)));
  } catch (error) {
    status.textContent = `Error: ${error.message}`;
  }
  form.inert = false;
});
