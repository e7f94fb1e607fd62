package clickodds;

import com.sun.jna.Memory;
import com.sun.jna.Pointer;
import java.lang.ref.Reference;
import java.nio.ByteOrder;

/** One of the library's scorers, and the native memory for its calls. For one thread at a time. */
final class Scorer {
  // The structures of clickodds.h, in which every member takes eight bytes.
  private static final int QUERY_LONGS = 6;
  private static final int ANSWER_LONGS = 5;

  private final Pointer handle;
  private final Memory answer = new Memory(Long.BYTES * ANSWER_LONGS);
  private final Memory error = new Memory(Library.ERROR_BYTES);
  private Memory memory = new Memory(1024); // A query, its ends and its terms.
  private long[] longs = new long[0]; // The first two of those.

  Scorer(Pointer model) throws QueryException {
    byte[] why = new byte[Library.ERROR_BYTES];
    handle = Library.scorerNew(model, why);
    if (handle == null) {
      throw new QueryException(500, Library.text(why));
    }
  }

  Prediction score(byte[] json, boolean uncertainty) throws QueryException {
    return conclude(Library.scoreJson(handle, json, json.length, answer, error), uncertainty);
  }

  Prediction score(Query query) throws QueryException {
    int firstTerm = QUERY_LONGS + query.itemCount;
    int termLongs = Query.TERM_LONGS * query.termCount;
    long bytes = (long) Long.BYTES * (firstTerm + termLongs);
    if (memory.size() < bytes) {
      memory.close();
      memory = new Memory(2 * bytes);
    }
    if (longs.length < firstTerm) {
      longs = new long[2 * firstTerm];
    }

    long base = Pointer.nativeValue(memory);
    int sharedCount = query.itemCount == 0 ? query.termCount : query.starts[0];
    longs[0] = base + (long) Long.BYTES * firstTerm;
    longs[1] = sharedCount;
    longs[2] = longs[0] + (long) Long.BYTES * Query.TERM_LONGS * sharedCount;
    longs[3] = base + Long.BYTES * QUERY_LONGS;
    longs[4] = query.itemCount;
    longs[5] = query.uncertainty ? 1 : 0;
    for (int item = 1; item <= query.itemCount; item++) {
      int end = item < query.itemCount ? query.starts[item] : query.termCount;
      longs[QUERY_LONGS + item - 1] = end - sharedCount;
    }
    // A buffer copies faster than Memory.write does.
    memory
        .getByteBuffer(0, bytes)
        .order(ByteOrder.nativeOrder())
        .asLongBuffer()
        .put(longs, 0, firstTerm)
        .put(query.terms, 0, termLongs);
    query.writeText();
    int result = Library.score(handle, memory, answer, error);
    Reference.reachabilityFence(query);
    return conclude(result, query.uncertainty);
  }

  private Prediction conclude(int result, boolean uncertainty) throws QueryException {
    if (result != 0) {
      int status = result == 1 ? 400 : result == 2 ? 503 : 500;
      throw new QueryException(status, error.getString(0, "UTF-8"));
    }
    long[] members = answer.getLongArray(0, ANSWER_LONGS);
    int count = (int) members[2];
    return new Prediction(
        doubles(members[0], count),
        members[3],
        (int) members[4] != 0,
        uncertainty ? doubles(members[1], count) : null);
  }

  private static double[] doubles(long address, int count) {
    return count == 0 ? new double[0] : new Pointer(address).getDoubleArray(0, count);
  }

  void free() {
    Library.scorerFree(handle);
  }
}
