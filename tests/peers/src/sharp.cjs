// Shrinks the file `input` to `output` on one thread, and prints the least CPU milliseconds.
const fs = require("node:fs");
const sharp = require("sharp");

sharp.concurrency(1);
sharp.cache(false);
const { side, rounds, isPng, quality, chroma } = JSON.parse(process.argv[1]);

(async () => {
  const input = fs.readFileSync("input");
  let least = Infinity;
  for (let round = 0; round < rounds; round++) {
    const start = process.cpuUsage();
    const resized = sharp(input).resize(side, side, { fit: "inside", kernel: "lanczos3" });
    // The fastest settings that do the same job.
    const encoded = isPng
      ? resized.png({ compressionLevel: 1 })
      : resized.jpeg({ quality, chromaSubsampling: chroma, optimiseCoding: false });
    const output = await encoded.toBuffer();
    const { user, system } = process.cpuUsage(start);
    least = Math.min(least, (user + system) / 1000);
    fs.writeFileSync("output", output);
  }
  console.log(least);
})();
