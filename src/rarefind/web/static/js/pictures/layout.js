// Rows of pictures that keep their proportions and fill the width.

/**
 * Returns rows as {start, stop, height}. The last pictures may not fill a row: unless `isFinal`
 * they are held back, so that adding more never moves one that is already shown.
 */
export function justify(ratios, { width, height, gap, isFinal }) {
  const rows = [];
  let [start, sum] = [0, 0];
  const heightOf = (count, total) => (width - gap * (count - 1)) / total;
  ratios.forEach((ratio, index) => {
    const [without, within] = [
      heightOf(index - start, sum),
      heightOf(index - start + 1, sum + ratio),
    ];
    if (index > start && within < height && without / height < height / within) {
      rows.push({ start, stop: index, height: without });
      [start, sum] = [index, 0];
    }
    sum += ratio;
  });
  if (isFinal && start < ratios.length) {
    const full = heightOf(ratios.length - start, sum);
    rows.push({
      start,
      stop: ratios.length,
      height: Math.min(full, rows.at(-1)?.height ?? height),
    });
  }
  return rows;
}
