package clickodds;

import com.sun.jna.Memory;
import com.sun.jna.Pointer;
import java.nio.charset.StandardCharsets;
import java.util.Arrays;

/**
 * Candidates for a {@link Model} to score together, without the cost of maps and JSON. Add the
 * shared features, and then call {@link #item} before each candidate's own.
 *
 * <p>A field with several values is added once for each, and a nested one has its flattened name.
 * It is fastest when it is cleared and used again, and when all items add the same fields in the
 * same order. For one thread at a time.
 */
public final class Query {
  /** As in clickodds_term: the address and size of its field and of its value, and its amount. */
  static final int TERM_LONGS = 5;

  private byte[] text = new byte[1024];
  private int textSize;
  private Memory nativeText = new Memory(text.length); // The terms point into this copy.
  private long base = Pointer.nativeValue(nativeText);

  long[] terms = new long[64 * TERM_LONGS];
  int termCount;
  int[] starts = new int[16]; // For each item, the terms before it.
  int itemCount;
  boolean uncertainty;

  // The last field in each place of an item, and where it is in the text.
  private final String[] fields = new String[64];
  private final int[] fieldStarts = new int[fields.length];
  private final int[] fieldSizes = new int[fields.length];
  private int place;

  /** Forgets everything, and keeps the memory. */
  public Query clear() {
    textSize = termCount = itemCount = place = 0;
    uncertainty = false;
    Arrays.fill(fields, null);
    return this;
  }

  /** Asks for {@link Prediction#logitSd} too. */
  public Query withUncertainty() {
    uncertainty = true;
    return this;
  }

  /** Begins a candidate. Its fields override the shared ones. */
  public Query item() {
    if (itemCount == starts.length) {
      starts = Arrays.copyOf(starts, 2 * itemCount);
    }
    starts[itemCount++] = termCount;
    place = 0;
    return this;
  }

  /** A null or empty value is absent. */
  public Query add(String field, String value) {
    return add(field, value, 1);
  }

  public Query add(String field, long value) {
    return add(field, Long.toString(value), 1);
  }

  public Query add(String field, float value) {
    return add(field, Json.spell(value), 1);
  }

  public Query add(String field, double value) {
    return add(field, Json.spell(value), 1);
  }

  /** Adds so much of a value. */
  public Query add(String field, String value, float amount) {
    int slot = place++ & (fields.length - 1);
    if (!field.equals(fields[slot])) {
      fields[slot] = field;
      fieldStarts[slot] = textSize;
      fieldSizes[slot] = append(field);
    }
    final int valueStart = textSize;
    final int valueSize = value == null ? 0 : append(value);
    int at = TERM_LONGS * termCount++;
    if (at == terms.length) {
      terms = Arrays.copyOf(terms, 2 * at);
    }
    terms[at] = base + fieldStarts[slot];
    terms[at + 1] = fieldSizes[slot];
    terms[at + 2] = base + valueStart;
    terms[at + 3] = valueSize;
    terms[at + 4] = Float.floatToRawIntBits(amount);
    return this;
  }

  /** Returns its size in UTF-8. */
  private int append(String word) {
    int size = word.length();
    int at = textSize;
    if (at + 3 * size > text.length) {
      growText(2 * (at + 3 * size));
    }
    byte[] bytes = text;
    int bits = 0;
    for (int i = 0; i < size; i++) {
      char c = word.charAt(i);
      bits |= c;
      bytes[at + i] = (byte) c;
    }
    if (bits >= 0x80) {
      byte[] encoded = word.getBytes(StandardCharsets.UTF_8);
      size = encoded.length;
      System.arraycopy(encoded, 0, bytes, at, size);
    }
    textSize = at + size;
    return size;
  }

  private void growText(int capacity) {
    text = Arrays.copyOf(text, capacity);
    nativeText.close();
    nativeText = new Memory(capacity);
    long shift = Pointer.nativeValue(nativeText) - base;
    base += shift;
    for (int at = 0; at < TERM_LONGS * termCount; at += TERM_LONGS) {
      terms[at] += shift;
      terms[at + 2] += shift;
    }
  }

  /** Puts the text where the terms point. It stays there while this query can be reached. */
  void writeText() {
    nativeText.write(0, text, 0, textSize);
  }
}
