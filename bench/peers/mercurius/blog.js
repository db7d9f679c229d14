import { readFileSync } from "node:fs";
import { serve, service } from "./serve.js";

/** @typedef {import("./serve.js").Context} Context */
/** @typedef {{ id: number, userId: number }} Post */
/** @typedef {{ id: number }} User */

const get = service(process.env.BLOG_URL ?? "http://127.0.0.1:4000");

/**
 * Returns a loader of posts' users. It finds the distinct ids itself, which is
 * cheaper than the loader's cache, whose keys are whole posts.
 * @param {(ids: number[], context: Context) => Promise<User[]>} fetchUsers
 */
function userLoader(fetchUsers) {
  return {
    opts: { cache: false },
    /** @type {import("mercurius").Loader<Post>} */
    async loader(queries, context) {
      const users = await fetchUsers([...new Set(queries.map(({ obj }) => obj.userId))], context);
      const byId = new Map(users.map((user) => [user.id, user]));
      return queries.map(({ obj }) => byId.get(obj.userId));
    },
  };
}

await serve({
  schema: readFileSync(new URL("../blog.graphqls", import.meta.url), "utf8"),
  resolvers: {
    Query: {
      posts: (_root, _args, context) => get("/posts", context),
      post: (_root, { id }, context) => get(`/posts/${id}`, context),
      photos: (_root, _args, context) => get("/photos", context),
    },
    Post: {
      comments: (post, _args, context) => get(`/posts/${post.id}/comments`, context),
      albums: (post, _args, context) => get(`/users/${post.userId}/albums`, context),
    },
  },
  loaders: {
    Post: {
      user: userLoader((ids, context) => Promise.all(ids.map((id) => /** @type {Promise<User>} */ (get(`/users/${id}`, context))))),
      batchedUser: userLoader((ids, context) => get(`/users?id=${ids.join("&id=")}`, context)),
    },
  },
});
